# Prints the seconds that @alloctrace takes, at first and after 500 others. As at a prompt, each is of
# a function that has just been defined again, so compiling that is in the time.
const x = rand(100)

function answer(round)
    @eval f(x) = sum(diff(x)) + $round
    redirect_stdout(() -> @elapsed(@eval @alloctrace f(x)), devnull)
end

least(rounds) = minimum(answer, rounds)

early = least(1:20)
foreach(answer, 21:500)
println(early, " ", least(501:520))
