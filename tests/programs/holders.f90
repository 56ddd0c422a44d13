! A module's array of records, each with an array of its own.
module store
  type record
    real(8), allocatable :: values(:)
  end type
  type(record), allocatable :: records(:) ! the variable
end module

program main
  use store
  allocate(records(10)) ! the records
  do i = 1, 10
    allocate(records(i)%values(1000)) ! the values
    records(i)%values = 0
  end do
end program
