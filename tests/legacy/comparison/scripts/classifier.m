% Features for a network: scale the rows, reduce, then find the nearest training sample
load plant.mat
[P, ps] = mapminmax(train');
Q = mapminmax('apply', test', ps);
[coeff, features, ~, ~, ~, mu] = pca(P', NumComponents=3);
queries = (Q' - mu) * coeff;
nearest = zeros(size(queries, 1), 1);
for j = 1:size(queries, 1)
    [~, nearest(j)] = min(sum((features - queries(j, :)) .^ 2, 2));
end
model = fit_absent_model(features, train(:, 1) > 0);
