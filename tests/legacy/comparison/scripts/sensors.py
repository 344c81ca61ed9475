import numpy as np

from matpca import PCA_Filter_Noise

raw = np.loadtxt("sensors.txt")
signals = raw.reshape(-1, 4, order="F")
th = float(input("Percentage to keep: "))
clean = PCA_Filter_Noise(signals, th, 1) + signals.mean(axis=0)
noise = signals - clean
snr = 10 * np.log10(clean.var(axis=0) / noise.var(axis=0))
