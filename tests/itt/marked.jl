const ITT = abspath("libmarked.so")

churn(count, size) = foreach(_ -> Libc.free(Libc.malloc(size)), 1:count)

function task(body, name)
    @ccall ITT.itt_begin(name::Cstring)::Cvoid
    body()
    @ccall ITT.itt_end()::Cvoid
end

churn(1, 70001)
@ccall ITT.itt_resume()::Cvoid
@ccall ITT.itt_name_thread("a name of more than fifteen letters"::Cstring)::Cvoid
task("solve") do
    churn(2, 70002)
    task(() -> churn(3, 70003), "step")
end
churn(4, 70004)
@ccall ITT.itt_pause()::Cvoid
churn(5, 70005)
