import ittapi


def churn(count, size):
    for _ in range(count):
        bytearray(size - 1)


churn(1, 70001)
ittapi.collection_control.resume()
ittapi.thread_set_name("a name of more than fifteen letters")
with ittapi.task("solve"):
    churn(2, 70002)
    with ittapi.task("step"):
        churn(3, 70003)
churn(4, 70004)
ittapi.collection_control.pause()
churn(5, 70005)
