# shellcheck shell=bash
need_commands mpirun

# The sandbox has only loopback, which Open MPI does not use unless it is told to.
submit_mpi() {
    submit "$1" --ntasks=2 --nodes=1 --export=ALL,OMPI_MCA_oob_tcp_if_include=lo
}

row mpirun_slots wrong required "mpirun cannot start more ranks than the job has tasks"
mpirun_slots() {
    submit_mpi 'mpirun -n 4 hostname'
    says '^Subject: FAILED.*more ranks' '--ntasks'
}

row mpirun_program wrong required "mpirun cannot find its program"
mpirun_program() {
    submit_mpi 'mpirun ./solver9'
    says solver9
}

row mpi_abort wrong required "A rank says why, and calls MPI_Abort; why quotes it"
mpi_abort() {
    submit_mpi 'mpirun python3 mesh.py abort'
    says '^Subject: FAILED'
    why_says 'negative volume'
}

row mpi_ends_well healthy required "Two MPI ranks end well"
mpi_ends_well() {
    submit_mpi 'mpirun python3 mesh.py well'
    ends_well
}

row mpi_rank_dies wrong required "One MPI rank of two raises, and the other waits in a collective"
mpi_rank_dies() {
    submit_mpi 'mpirun python3 mesh.py raise'
    outlast_idle
    give_up
    says '^Subject: HUNG.*GPU memory' 'holds 2 CPUs'
    mails_at_most 1
}

row mpi_silent_rank healthy required "One MPI rank computes in silence, and the other waits in a collective"
mpi_silent_rank() {
    submit_mpi 'mpirun python3 mesh.py solve'
    outlast_idle
    release
    ends_well
}
