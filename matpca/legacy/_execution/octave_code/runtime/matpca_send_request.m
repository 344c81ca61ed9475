function varargout = matpca_send_request(service, varargin)
% Call SERVICE in Python. The transport is files, because evalc would capture a stream.
  reply = exchange_messages(service, varargin);
  while isfield(reply, 'needs_call_stack')
    stack = dbstack('-completenames');
    reply = exchange_messages('call_stack', {{stack.file}, [stack.line], [stack.column]});
  end
  if isfield(reply, 'warnings')
    for item = reply.warnings
      warning(item{1}{1}, '%s', item{1}{2});
    end
  end
  if isfield(reply, 'error')
    error(struct('identifier', reply.error{1}, 'message', reply.error{2}));
  end
  varargout = reply.outputs;
end

function reply = exchange_messages(service, inputs)
  directory = getenv('MATPCA_SESSION');
  request = matpca_pack_value(inputs);
  builtin('save', '-v6', [directory '/request.tmp'], 'service', 'request');
  builtin('rename', [directory '/request.tmp'], [directory '/request.mat']);
  if isempty(fread(stdin, 1))
    builtin('exit', 1, 'force');  % Python has exited.
  end
  reply = builtin('load', '-v6', [directory '/reply.mat']);
  builtin('unlink', [directory '/reply.mat']);
  if reply.needs_unpacking
    reply = matpca_unpack_value(reply);
  end
end
