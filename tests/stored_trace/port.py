from dataclasses import dataclass

import numpy as np


@dataclass
class Statistics:
    hotelling: np.ndarray
    squared_error: np.ndarray
    alarm_indices: np.ndarray


def monitor_rows(train, test):
    center = train.mean(axis=0)
    scale = train.std(axis=0, ddof=1)
    variances, axes = np.linalg.eigh(np.cov((train - center) / scale, rowvar=False))
    variances, axes = variances[::-1], axes[:, ::-1]
    count = int(np.searchsorted(np.cumsum(variances) / variances.sum(), 0.85)) + 1
    scaled = (test - center) / scale
    scores = scaled @ axes[:, :count]
    hotelling = np.sum(scores**2 / variances[:count], axis=1)
    squared_error = np.sum((scaled - scores @ axes[:, :count].T) ** 2, axis=1)
    alarm_indices = np.flatnonzero(squared_error > 2 * np.median(squared_error))
    return Statistics(hotelling, squared_error, alarm_indices)


def main():
    table = np.loadtxt("plant.txt")
    statistics = monitor_rows(table[:30], table[30:])
    print(len(statistics.alarm_indices))


main()
