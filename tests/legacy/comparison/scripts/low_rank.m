function low_rank
% Low-rank approximation of a picture
I = load('faces/3.txt');
[U, S, V] = svd(I, 'econ');
for k = 1:4
    approx{k} = U(:, 1:k) * S(1:k, 1:k) * V(:, 1:k)';
    err(k) = relative(I, approx{k});
    subplot(2, 2, k), imagesc(approx{k}), axis image off
end
energy = cumsum(diag(S) .^ 2) / sum(diag(S) .^ 2);

function e = relative(A, B)
e = norm(A - B, 'fro') / norm(A, 'fro');
