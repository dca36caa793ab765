# shellcheck shell=bash
need_commands R Rscript

row r_package wrong required "An R package is missing"
r_package() {
    submit 'Rscript -e "library(Seurat9)"'
    says Seurat9
}

row r_cmd_batch wrong required "R CMD BATCH leaves its error in the .Rout file"
r_cmd_batch() {
    submit 'echo "lm(y ~ x, data = cohort)" >model.R; R CMD BATCH model.R'
    says '\.Rout'
}

row r_warns healthy required "R prints warnings and a caught error, and ends well"
r_warns() {
    submit 'Rscript -e "try(log(\"a\")); as.integer(\"b\"); print(summary(lm(dist ~ speed, cars)))"'
    ends_well
}
