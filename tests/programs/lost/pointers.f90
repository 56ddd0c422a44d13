! Loses four arrays of 800 bytes, and keeps a fifth and an allocatable one in a module.
module state
    real(8), pointer :: latest(:)
    real(8), allocatable :: table(:)
end module

program pointers
    use state
    integer :: i
    allocate(table(1000), source=1d0)
    do i = 1, 5
        allocate(latest(100), source=2d0)
        print *, sum(latest) + sum(table)
    end do
end program
