load hald
[coeff, score, latent, tsquared, explained, mu] = pca(ingredients);
Xcentered = score * coeff';
rebuilt = Xcentered + mu;
residual = ingredients - rebuilt;
worst = max(abs(residual(:)));
centre = mean(score);
second = score(:, 2);
biplot(coeff(:,1:2), 'Scores', score(:,1:2), 'VarLabels', ["C3A" "C3S" "C4AF" "C2S"]);
