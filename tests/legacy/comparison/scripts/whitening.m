%% ZCA whitening, with one sample per column
x = load('measurements.txt')';
x = bsxfun(@minus, x, mean(x, 2));
sigma = x * x' / size(x, 2);
[U, S, ~] = svd(sigma);
epsilon = 1e-5;
xPCA = diag(1 ./ sqrt(diag(S) + epsilon)) * U' * x;
xZCA = U * xPCA;
