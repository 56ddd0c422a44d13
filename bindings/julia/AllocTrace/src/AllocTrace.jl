"""
Asks alloctrace from Julia. Start Julia with `alloctrace julia`; then:

    result = @alloctrace f(x)
    why(result); report(result; own = JSON); tree(result); diff(old, result)
    source(result, f); hidden(result, f); ir(result, f); html(result)
    @test_allocations 0 f(x)

`@region`, `AllocTrace.pause` and `AllocTrace.resume` do nothing without the tracer.
"""
module AllocTrace

import Test

export @alloctrace, @region, @test_allocations, hidden, html, ir, source

# The tracer's functions, where it is there.
const FUNCTIONS = (:pause, :resume, :region_begin, :region_end, :measure_begin, :measure_end,
                   :source, :julia_file, :trace_path, :command_path, :julia_keep_typed_code)
const PAUSE, RESUME, REGION_BEGIN, REGION_END, MEASURE_BEGIN, MEASURE_END, SOURCE, JULIA_FILE,
      TRACE_PATH, COMMAND_PATH, KEEP_TYPED_CODE = (Ref(C_NULL) for _ in FUNCTIONS)

function __init__()
    addresses = (PAUSE, RESUME, REGION_BEGIN, REGION_END, MEASURE_BEGIN, MEASURE_END, SOURCE,
                 JULIA_FILE, TRACE_PATH, COMMAND_PATH, KEEP_TYPED_CODE)
    for (address, name) in zip(addresses, FUNCTIONS)
        address[] = ccall(:dlsym, Ptr{Cvoid}, (Ptr{Cvoid}, Cstring), C_NULL, "alloctrace_v1_$name")
    end
    ispresent() || return
    export_common_names()
    atexit(keep_typed_source)
    keep_package_files()
end

include("regions.jl")
include("files.jl")
include("measure.jl")
include("options.jl")
include("results.jl")
include("views.jl")

for signature in ((pause,), (resume,), (begin_region, String), (end_region,), (start_measuring,),
                  (stop_measuring,), (conclude, UInt32, Any), (announce, Result),
                  (source, Result, Any), (keep_typed_source,), (keep_package_files,),
                  (keep_new_package, Base.PkgId), (export_common_names,), (why, Result),
                  (report, Result), (tree, Result), (diff, Result, Result))
    precompile(signature[1], signature[2:end])
end

end
