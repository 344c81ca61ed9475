% More genes than samples, in units far apart
E = load('genes.txt');
E = log2(E + 1) .* logspace(0, 2, 12);
C = cov(E);
[V, D] = eig(C);
[d, order] = sort(diag(D), 'descend');
V = V(:, order);
scores = (E - mean(E)) * V(:, 1:3);
spread = quantile(scores, [0.25 0.75]);
