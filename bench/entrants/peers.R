# Usage: peers.R SOLVER SOURCE RESULT. external.py lays out the two files.
arguments <- commandArgs(trailingOnly = TRUE)
source <- file(arguments[2], "rb")
header <- readBin(source, "double", 4)
x <- matrix(readBin(source, "double", header[1] * header[2]), header[1])
y <- readBin(source, "double", header[1])
weights <- readBin(source, "double", header[1])
l1 <- readBin(source, "double", header[3])
tolerance <- header[4]
close(source)

lasso_path <- function(x, y, weights) {
    glmnet::glmnet.control(fdev = 0, devmax = 1) # or else it cuts the path short
    coef(glmnet::glmnet(x, y, weights = weights, lambda = l1 / 2, standardize = FALSE,
                        control = list(thresh = tolerance)))
}

median_fit <- function(x, y, weights) {
    design <- cbind(1, x)
    if (any(weights != 1)) {
        design <- design * weights
        y <- y * weights
    }
    if (l1 > 0) { # a row for each coefficient, whose residual is that coefficient
        design <- rbind(design, cbind(0, diag(2 * l1 * sum(weights), ncol(x))))
        y <- c(y, numeric(ncol(x)))
    }
    quantreg::rq.fit(design, y, method = arguments[1], eps = tolerance)$coefficients
}

resident <- function(field) {
    line <- grep(field, readLines("/proc/self/status"), value = TRUE)
    1024 * as.numeric(gsub("[^0-9]", "", line))
}

solver <- if (arguments[1] == "glmnet") lasso_path else median_fit
set.seed(1)
few <- seq_len(min(nrow(x), 2000))
invisible(solver(x[few, 1:2], y[few], weights[few])) # loads the package

invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- resident("VmRSS")
start <- Sys.time()
answer <- solver(x, y, weights)
seconds <- as.numeric(Sys.time() - start, units = "secs")
writeBin(c(seconds, resident("VmHWM") - before, as.vector(answer)), arguments[3])
