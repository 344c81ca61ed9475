% Calibration of near-infrared spectra
M = readmatrix('spectra.csv');
y = M(:, 1);
S = M(:, 2:end);
S = sgolayfilt(S, 2, 5, [], 2);
band = S(:, 3:20);
[XL, YL, XS, YS, beta, pct] = plsregress(band, y, 3);
fitted = [ones(size(y)) band] * beta;
rmse = sqrt(mean((y - fitted) .^ 2));
fprintf("RMSE %.3f\n", rmse)
