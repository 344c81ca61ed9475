data = load('plant.txt');
Xtr = data(1:30, :);
Xte = data(31:end, :);
[Ztr, m, s] = autoscale(Xtr);
[V, D] = eig(cov(Ztr));
[lam, idx] = sort(diag(D), 'descend');
k = find(cumsum(lam) / sum(lam) >= 0.85, 1);
P = V(:, idx(1:k));
for i = 1:size(Xte, 1)
    z = (Xte(i, :) - m) ./ s;
    T2(i) = z * P / diag(lam(1:k)) * P' * z';
    Q(i) = sum((z - z * P * P').^2);
end
alarms = find(Q > 2 * median(Q));
save('out.mat', 'T2', 'Q', 'alarms');
