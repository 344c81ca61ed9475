% Eigenfaces, with the small covariance matrix
files = dir('C:\Users\student\faces\*.txt');
A = [];
for i = 1:length(files)
    img = load(['C:\Users\student\faces\' files(i).name]);
    A = [A, img(:)];
end
psi = mean(A, 2);
Phi = A - psi;
[V, D] = eig(Phi' * Phi);
U = Phi * V(:, end:-1:end-2);
U = normc(U);
first = reshape(U(:, 1), 6, 5);
imshow(first, []); colormap gray
omega = U' * Phi;
