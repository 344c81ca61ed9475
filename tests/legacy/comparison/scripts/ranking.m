%% 主成分综合评价
clear; clc
[data, text] = xlsread('D:\建模\cities.xlsx', 'Sheet1');
names = text(2:end, 1);
x = zscore(data);  % 标准化
r = corrcoef(x);
[vec, lambda, rate] = pcacov(r);
f = repmat(sign(sum(vec)), size(vec, 1), 1);
vec2 = vec .* f;
num = 3;
df = x * vec2(:, 1:num);
tf = df * rate(1:num) / 100;  % 综合得分
[stf, ind] = sort(tf, 'descend');
best = names{ind(1)};
xlswrite('result.xlsx', [ind stf]);
