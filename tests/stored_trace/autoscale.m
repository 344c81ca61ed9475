function [Z, m, s] = autoscale(X)
m = mean(X);
s = std(X);
Z = (X - m) ./ s;
end
