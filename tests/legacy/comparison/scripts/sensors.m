% Remove noise from channels stored one after another
raw = load('sensors.txt');
signals = reshape(raw, [], 4);
th = input('Percentage to keep: ');
clean = PCA_Filter_Noise(signals, th, 1) + mean(signals);
noise = signals - clean;
snr = 10 * log10(var(clean) ./ var(noise));
save clean.mat clean
