# As longest_gap.c. The loop does not allocate, so no collection adds to the gap.
function longest_gap()
    ccall(:prctl, Cint, (Cint, Clong...), 0x59616d61, -1) # PR_SET_PTRACER_ANY
    input = Cint[0, 1] # a struct pollfd that asks for POLLIN
    println("ready")
    flush(stdout)
    longest, last, is_ending = UInt64(0), time_ns(), false
    while !is_ending
        is_ending = ccall(:poll, Cint, (Ptr{Cint}, Culong, Cint), input, 1, 0) > 0
        now = time_ns()
        longest, last = max(longest, now - last), now
    end
    longest / 1e9
end

println(longest_gap())
