module Tally

@noinline packaged(count) = [Ref(i) for i in 1:count] # precompiled

precompile(packaged, (Int,))

end
