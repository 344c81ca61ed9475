import numpy as np
import pandas as pd

from matpca import pcacov

data = pd.read_excel("cities.xlsx", index_col=0, engine="openpyxl")
names = data.index
x = (data - data.mean()) / data.std()
r = x.corr()
vec, lambda_, rate = pcacov(r.to_numpy())
vec2 = vec * np.sign(vec.sum(axis=0))
num = 3
df = x.to_numpy() @ vec2[:, :num]
tf = df @ rate[:num] / 100
stf = np.sort(tf)[::-1]
ind = np.argsort(-tf) + 1
best = names[np.argmax(tf)]
