% Fault detection with T2 and SPE
clear, clc
load plant
m = mean(train);  s = std(train);
Z = (train - m) ./ s;
[P, T, latent] = pca(Z);
a = 2;
P = P(:, 1:a);
Zt = (test - m) ./ s;
for i = 1:size(Zt, 1)
    t = Zt(i, :) * P;
    T2(i) = t / diag(latent(1:a)) * t';
    SPE(i) = sum((Zt(i, :) - t * P') .^ 2);
end
limit = prctile(SPE(1:20), 90);
alarms = sum(SPE > limit);
subplot(2,1,1); plot(T2); subplot(2,1,2); h = plot(SPE); hold on
plot(xlim, [limit limit], 'r--'); set(h, 'LineWidth', 2)
