function result = matpca_query_release(name, varargin)
% Answer the query NAME as the MATLAB release whose behaviour matpca follows, with every toolbox.
% A script that then uses a missing toolbox stops, where "absent" would select other code silently.
  [release, number] = deal('R2024a', '24.1');
  inputs = matpca_labels_to_char(varargin);
  is_text = iscellstr(inputs);
  count = numel(inputs);
  if strcmp(name, 'version') && count == 0
    result = sprintf('%s.0 (%s)', number, release);
  elseif strcmp(name, 'version') && isequal(inputs, {'-release'})
    result = release(2:end);
  elseif strcmp(name, 'verLessThan') && is_text && count == 2
    result = compare_versions(number, inputs{2}, '<');
  elseif strcmp(name, 'isMATLABReleaseOlderThan') && is_text && count == 1
    result = ~issorted({inputs{1}, release});
  elseif strcmp(name, 'license') && is_text && count == 2 && any(strcmpi(inputs{1}, {'test', 'checkout'}))
    result = 1;
  elseif strcmp(name, 'license') && count == 0
    result = 'unknown';
  elseif strcmp(name, 'toolboxdir') && is_text && count == 1
    result = fullfile(matlabroot(), 'toolbox', inputs{1});
  elseif strcmp(name, 'ver') && is_text && count <= 1
    products = {'matlab', 'MATLAB'; 'stats', 'Statistics and Machine Learning Toolbox'
                'images', 'Image Processing Toolbox'; 'signal', 'Signal Processing Toolbox'
                'nnet', 'Deep Learning Toolbox'; 'curvefit', 'Curve Fitting Toolbox'};
    if count == 1
      products = products(strcmpi(products(:, 1), inputs{1}), :);
    end
    result = struct('Name', products(:, 2)', 'Version', number, 'Release', ['(' release ')'], 'Date', '');
  else
    error('matpca:legacy:Unsupported', 'this form of %s is not supported', name);
  end
  matpca_send_request('note', sprintf('Queries for the release and toolboxes were answered as %s, with every toolbox.', release));
end
