"""The toolbox functions in scripts: MATLAB's values, shapes and classes, or a refusal."""

import json

import numpy as np
import pytest
from legacy_support import get_sizes, requires_octave, run_source, run_without_errors, write_file
from numpy.testing import assert_allclose, assert_array_equal
from support import get_external_path

from matpca import legacy
from matpca._functions.registry import TOOLBOX_FUNCTIONS

pytestmark = requires_octave


def test_values_match_matlab_cases(tmp_path):
    cases = json.loads(get_external_path("MATPCA_TOOLBOX_CASES").read_text(encoding="utf-8"))
    source = "".join(f"{case['matlab']}\n{case['name']} = x; clear x\n" for case in cases)
    workspace = run_without_errors(tmp_path, source)
    sizes = get_sizes(workspace)
    assert cases
    for case in cases:
        name = case["name"]
        assert sizes[name] == np.shape(case["expected"]), name
        assert_allclose(
            workspace[name], np.squeeze(case["expected"]), 0, case["atol"], err_msg=name
        )


def test_every_function_is_dispatched_with_matlab_shapes_and_classes(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        load hald
        X = ingredients;  group = 1 + (heat > 90);
        small = imresize(uint8(7 * ones(8, 6, 3)), [4 3]);  gray = rgb2gray(small);
        mask = imresize(true(2, 1), 2, "nearest");  pixel = imresize(single(3), 1);
        [d, Z, tr] = procrustes(X, X(:, 1:2));  T = tr.T;  c = tr.c;
        [TF, L] = isoutlier(X);  [~, L2] = isoutlier(X, 2);  [~, L3] = isoutlier(cat(3, X, X));
        [~, Lrow] = isoutlier(heat');  [~, Lmov] = isoutlier(heat', 'movmedian', 3);
        index = find(isoutlier([1 2 3 4 90]));  [B, ~, ~, U] = filloutliers(X, 0, 'mean', 2);
        filled = filloutliers([1 2 3 4 90], 'center');
        s = smooth(heat');  m = movmean(heat', [2 0]);
        [f, xi, bw] = ksdensity(heat);  fcol = ksdensity(heat, heat);  ksdensity(heat);
        [Idx, D] = knnsearch(X, X(1, :), 'K', 4);  nearest = knnsearch(X, X);
        model = fitcknn(X, group, 'Standardize', 1);  mu = model.Mu;
        [label, score] = predict(model, X);
        [assigned, err, posterior, logp] = classify(X, X, group);
        cubic = interp2(repmat([0 0 0 16 0 0], 6, 1), 4.5, 3, 'cubic');
        fine = interp2(X);  spanned = interp2(X, 1:4, (1:13)', 'spline');
        classes = cellfun(@class, {small, gray, mask, pixel, TF, Idx, label}, 'UniformOutput', 0);
        """,
    )
    assert set(workspace.calls) == set(TOOLBOX_FUNCTIONS)
    assert workspace.notes == []
    expected = {
        (4, 3, 3): "small",
        (4, 3): "gray",
        (4, 2): "mask",
        (2, 4): "T",
        (1, 4, 2): "L3",
        (1, 1): "pixel d Lrow bw err",
        (1, 4): "L Idx D mu",
        (1, 13): "Lmov m",
        (1, 100): "f xi",
        (13, 1): "L2 U s fcol nearest label assigned logp",
        (13, 2): "score posterior",
        (13, 4): "Z c TF B spanned",
        (25, 7): "fine",
    }
    sizes = get_sizes(workspace)
    for size, names in expected.items():
        assert {name: sizes[name] for name in names.split()} == dict.fromkeys(names.split(), size)
    expected_classes = ["uint8", "uint8", "logical", "single", "logical", "double", "double"]
    assert workspace["classes"] == expected_classes
    assert_array_equal(workspace["gray"], 7)
    assert_array_equal(workspace["filled"], [1, 2, 3, 4, 3])
    assert_array_equal(workspace["nearest"], np.arange(1, 14))
    assert (workspace["index"], workspace["cubic"]) == (5, 9)


def test_labels_keep_their_class_and_order(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        X = [0; 1; 8; 9];  texts = {'up', 'up', 'low', 'low'};
        groups = {texts, char(texts), string(texts), categorical(texts, {'up', 'low'}), ...
                  [true true false false], int8([5 5 3 3])};
        for k = 1:numel(groups)
          group = groups{k};
          [label, score] = predict(fitcknn(X, group, "BreakTies", "nearest"), [0.2; 8.7]);
          [assigned, ~, posterior] = classify([0.2; 8.7], X, group);
          if ischar(group), expected = group([1 3], :); else, expected = [group(1); group(3)]; end
          has_class(k) = isa(label, class(group)) && isa(assigned, class(group));
          if isobject(group)
            label = cellstr(label);  assigned = cellstr(assigned);  expected = cellstr(expected);
          end
          is_equal(k) = isequal(label, assigned, expected);
          first_columns(k, :) = round([score(1, 1), posterior(1, 1)]);
        end
        """,
    )
    assert workspace["has_class"].all()
    assert workspace["is_equal"].all()
    assert workspace["first_columns"].tolist() == [[0, 1], [0, 1], [0, 1], [1, 1], [0, 0], [0, 0]]


def test_model_supports_properties_method_syntax_and_saving(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        model = fitcknn([0; 7; 8; 9], {'b'; 'a'; 'a'; 'a'});
        before = model.predict(0);
        model.NumNeighbors = 3;
        save model.mat model
        clear model
        load model.mat
        [after, score] = predict(model, 0);
        first_name = model.ClassNames{1};
        """,
    )
    assert (workspace["before"], workspace["after"], workspace["first_name"]) == (["b"], ["a"], "a")
    assert_allclose(workspace["score"], [2 / 3, 1 / 3])
    assert workspace["model"].NumNeighbors == 3


UNSUPPORTED_STATEMENTS = [
    ("imresize", "y = imresize(X, 2, 'lanczos3');"),
    ("imresize", "y = imresize(X > 3, 2);"),
    ("imresize", "y = imresize(X, 2, {@(t) t, 2});"),
    ("imresize", "y = imresize(X, 'Scale', [2 3]);"),
    ("imresize", "y = imresize(X, 'Antialiasing', true);"),
    ("imresize", "[y, map] = imresize(X, 2);"),
    ("rgb2gray", "y = rgb2gray(ones(5, 3));"),
    ("procrustes", "y = procrustes(X, ones(4));"),
    ("isoutlier", "y = isoutlier(X, 'grubbs');"),
    ("isoutlier", "y = isoutlier(array2table(X));"),
    ("filloutliers", "y = filloutliers(X, 'pchip');"),
    ("smooth", "y = smooth(1:9, 5, 'sgolay', 2);"),
    ("smooth", "y = smooth(1:9, 1:9);"),
    ("movmean", "y = movmean(X, 3, 'Endpoints', 'fill');"),
    ("movmean", "y = movmean([], 3);"),
    ("ksdensity", "y = ksdensity(1:9, 'Support', 'positive');"),
    ("knnsearch", "y = knnsearch(X, X, 'Distance', 'cosine');"),
    ("fitcknn", "y = fitcknn(X, 1:4, 'KFold', 2);"),
    ("fitcknn", "y = fitcknn(X, categorical([1 1 2 2], 1:3));"),
    ("fitcknn", "y = fitcknn(X, 1:4); y.Cost = ones(4);"),
    ("crossval", "y = crossval(fitcknn(X, 1:4));"),
    ("predict", "y = predict(struct('Beta', 1), X);"),
    ("predict", "[y, score, cost] = predict(fitcknn(X, 1:4), X);"),
    ("classify", "y = classify(X, X, 1:4, 'quadratic');"),
    ("classify", "y = classify(X, X, 1:4, 'linear', 'empirical');"),
    ("interp2", "y = interp2(X, 'makima');"),
]


def test_other_forms_fail_as_unsupported(tmp_path):
    source = "\n".join(["X = magic(4);", *(statement for _, statement in UNSUPPORTED_STATEMENTS)])
    errors = {error.line: error for error in run_source(tmp_path, source).errors}
    for line, (name, statement) in enumerate(UNSUPPORTED_STATEMENTS, 2):
        assert errors[line].identifier == "matpca:legacy:Unsupported", statement
        assert name in errors[line].message
        assert "matpca instrument" in errors[line].message


def test_script_may_catch_errors_that_matlab_raises(tmp_path):
    workspace = run_without_errors(
        tmp_path,
        """
        I = uint8(magic(4));
        try, I = rgb2gray(I); catch, is_gray = true; end
        try, classify([1 1], [1 1; 2 2; 4 4; 6 6], [1 1 2 2]); catch e, message = e.message; end
        """,
    )
    assert workspace.notes == []
    assert workspace["is_gray"]
    assert "must be positive definite" in workspace["message"]


@pytest.mark.parametrize(("method", "verdict"), [("bicubic", "match"), ("bilinear", "mismatch")])
def test_port_is_compared_through_images_and_neighbors(tmp_path, method, verdict):
    script = write_file(
        tmp_path / "faces.m",
        """
        X = imresize(reshape(sin((1:240) .^ 2), 20, 12), 0.5);
        nearest = knnsearch(X(1:6, :), X(7:10, :))
        model = fitcknn(X(1:6, :), [1; 1; 2; 2; 3; 3]);
        label = predict(model, X(7:10, :))
        density = ksdensity(X(:, 1), [0 0.1])
        """,
    )
    port = write_file(
        tmp_path / "faces.py",
        f"""
        import numpy as np
        from matpca import fitcknn, imresize, knnsearch, ksdensity

        image = np.sin(np.arange(1, 241) ** 2).reshape(12, 20).T
        X = imresize(image, 0.5, "{method}")
        nearest = knnsearch(X[:6], X[6:]).Idx - 1
        label = fitcknn(X[:6], [1, 1, 2, 2, 3, 3]).predict(X[6:])
        density = ksdensity(X[:, 0], [0, 0.1]).f
        """,
    )
    comparison = legacy.compare(script, port)
    assert comparison.verdict == verdict, str(comparison)
