% Factor analysis of a questionnaire
T = readtable('survey.csv');
items = T{:, 2:end};
R = corr(items);
[coeff, latent] = pcacov(R);
loadings = coeff(:, 1:2) .* sqrt(latent(1:2))';
rotated = rotatefactors(loadings);
result.communality = sum(rotated .^ 2, 2);
result.kept = sum(latent > 1);
heatmap(rotated);
