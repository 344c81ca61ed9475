"""The roles that MATLAB functions have in a trace."""

from matpca.legacy._execution.shims import (
    AXIS_LIMIT_FUNCTIONS,
    NO_OP_FUNCTIONS,
    PLOT_FUNCTIONS,
    split_names,
)

PRINTING = split_names("disp display fprintf printf puts celldisp msgbox")
WRITING = split_names("""
    audiowrite csvwrite dlmwrite fwrite imwrite writecell writematrix writetable xlswrite
""")
# Their numeric arguments are the plotted data.
PLOTTING = split_names("""
    andrewsplot area bar bar3 barh binscatter biplot boxchart boxplot bubblechart cdfplot compass
    confusionchart contour contour3 contourf dendrogram errorbar fill fill3 gplotmatrix gscatter
    heatmap hist hist3 histfit histogram histogram2 image imagesc imshow imshowpair line loglog mesh
    meshc montage normplot parallelcoords pareto patch pcolor pie plot plot3 plotconfusion
    plotmatrix plotroc plotyy polar polarplot qqplot quiver quiver3 scatter scatter3 scatterhist
    semilogx semilogy spy stairs stem stem3 surf surface surfc trimesh trisurf waterfall xline yline
""")
# They decorate a figure. Only a number that they format as text is a result.
DECORATING = (PLOT_FUNCTIONS | AXIS_LIMIT_FUNCTIONS | {"get"}) - PLOTTING - PRINTING
# As statements, they produce no result.
CONTROLLING = NO_OP_FUNCTIONS | split_names("""
    addpath assert cd chdir clear clearvars copyfile delete diary error exit fclose fflush fgetl
    fgets format frewind fseek mkdir movefile narginchk nargoutchk path pkg profile quit rand randn
    rethrow rmdir rng throw tic toc validateattributes waitbar warning who whos
""")
# They build text from their arguments.
FORMATTING = split_names("fullfile int2str mat2str num2str sprintf strcat string compose")
# They may assign variables that the statement does not name.
LOADING_VARIABLES = split_names("load uiimport uiopen")
EVALUATING = split_names("eval evalc evalin run source")
READING = split_names("""
    audioread csvread dir dlmread fgetl fgets fileread fread fscanf importdata imread input load ls
    readcell readmatrix readtable textread textscan uigetfile xlsread detectImportOptions
""")
# Their values differ between runs or systems.
INCIDENTAL = (DECORATING | PLOTTING - split_names("dendrogram hist hist3")) | split_names("""
    clock cputime date datestr datetime etime fclose fopen mfilename now pwd rng tempdir tempname
    tic timeit toc
""")
CONSTANT = split_names("""
    Inf NaN autumn bone cell colorcube cool copper eps eye false gray hot hsv inf jet lines nan ones
    parula pi realmax realmin spring strings summer true turbo winter zeros
""")
MEASURING = split_names("columns height length ndims numel rows size width")
CASTING = split_names("""
    cell2mat cellstr char diag double full logical real squeeze table2array transpose
""")
REARRANGING = split_names("""
    array2table cat categorical deal flip fliplr flipud horzcat num2cell permute repmat reshape
    rot90 struct table vertcat
""")
# They compute each element with a small relative error, however small the element is.
EXPONENTIAL = split_names("""
    binopdf chi2cdf chi2pdf erfc exp fcdf fpdf logspace mvnpdf normcdf normpdf poisspdf tcdf tpdf
""")
# They do not increase the relative error of an element.
ELEMENTWISE = split_names("abs ceil cumprod fix floor power prod round single sort sqrt uint8")
# Their result is tiny only if an operand is tiny, or by cancellation.
SUMMING = split_names("cumsum diff dot mean sum trace")
NORMS = split_names("abs max min norm sqrt tril triu")
# Their outputs are defined up to the signs and the order of components.
DECOMPOSING = split_names("""
    PCA_Reduce_Dimension canoncorr cmdscale eig eigs factoran null orth pca pca2 pcacov plsregress
    ppca princomp qr rotatefactors svd svds
""")
OBLIQUE = split_names("canoncorr factoran plsregress rotatefactors")
# They amplify rounding errors by a condition number.
SOLVING = split_names("""
    chol classify det fitlm inv linsolve lscov mahal pinv polyfit regress ridge sqrtm
""")
# Given indices, they return some of them.
SET_OPERATIONS = split_names("intersect setdiff sort union unique")
# The positions of the outputs that are 1-based indices.
INDEX_OUTPUTS = {
    **dict.fromkeys(["dsearchn", "kmeans", "knnsearch", "randperm", "sub2ind"], (0,)),
    **dict.fromkeys(["find", "ind2sub"], (0, 1)),
    **dict.fromkeys(["ismember", "max", "maxk", "min", "mink", "setdiff"], (1,)),
    **dict.fromkeys(["findpeaks", "pdist2", "sort", "sortrows"], (1,)),
    **dict.fromkeys(["intersect", "union", "unique"], (1, 2)),
}
# A call of any other function may run the user's code.
KNOWN = frozenset().union(
    *(PRINTING, WRITING, PLOTTING, CONTROLLING, FORMATTING, READING, INCIDENTAL, CONSTANT),
    *(MEASURING, CASTING, REARRANGING, EXPONENTIAL, ELEMENTWISE, SUMMING, NORMS, INDEX_OUTPUTS),
)
