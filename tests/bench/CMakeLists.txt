# The benchmark's programs. tests/bench/run builds and runs them; the tests only compile them.
add_executable(bench main.c captures.c sink.c subject.c backlog.c load.c live.c restart.c soak.c
               pauses.c pause_meter.c growth.c state_size.c collector.c from_slurm.c)
target_compile_definitions(bench PRIVATE
                           JOBHERALD_PROGRAM="$<TARGET_FILE:jobherald>"
                           FLOOR_PROGRAM="$<TARGET_FILE:bench_floor>"
                           BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench PRIVATE jobherald_cli PkgConfig::TEST_LIBS)
add_dependencies(bench jobherald bench_floor)

add_executable(bench_floor floor.c)
target_link_libraries(bench_floor PRIVATE sqlite3)
