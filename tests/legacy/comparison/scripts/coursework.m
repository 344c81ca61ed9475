%% Exercise 3: PCA by hand
clc; clear all; close all
X = load('measurements.txt');
[n, p] = size(X);
mu = mean(X);
Xc = X - repmat(mu, n, 1);
C = cov(Xc);
[V, D] = eig(C);
lambda = flipud(diag(D));
W = fliplr(V);
share = 100 * lambda / sum(lambda);
k = find(cumsum(share) >= 90, 1)
Y = Xc * W(:, 1:k);
figure, plot(Y(:,1), Y(:,2), 'b.'), grid on
title('First two components')
