# cpack runs this on the files that it has staged.

# A package's scripts make this file, since only they can tell an upgrade from a new installation.
file(REMOVE "${CPACK_TEMPORARY_DIRECTORY}/etc/jobherald/capture.ini")

# The directories follow the builder's umask, which must not end up in the package.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}"
                COMMAND_ERROR_IS_FATAL ANY)
