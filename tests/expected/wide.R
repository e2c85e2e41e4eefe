# MASS's results on one data set with more columns than rows. make_wide.py runs this: the data
# comes as JSON on standard input, and the argument names the file to write. Indices start at 0.
library(MASS)
library(jsonlite)

data <- fromJSON(readLines("stdin"))
x <- data[["x"]]
g <- factor(data[["y"]], sort(unique(data[["y"]]), method = "radix"))
n <- nrow(x)
k <- nlevels(g)
proportions <- as.vector(table(g)) / n

first_rows <- function(m) unname(head(m, 50))
fit_lda <- function(...) suppressWarnings(lda(...))  # It warns that the columns are collinear.

# MASS breaks near-ties at random, so the class is taken here as the first maximum.
outcome <- function(posterior, truth) {
  chosen <- max.col(posterior, "first")
  spread <- round(seq(1, length(chosen), length.out = 10))
  list(posterior = first_rows(posterior), spread_rows = spread - 1,
       posterior_spread = unname(posterior[spread, ]), class = chosen - 1,
       errors = sum(levels(g)[chosen] != truth))
}

results <- function(prior, method) {
  fit <- fit_lda(x, g, prior = prior, method = method)
  errors_with <- function(d) outcome(predict(fit, x, dimen = d)$posterior, g)$errors
  r <- c(outcome(predict(fit, x)$posterior, g),
         list(means = unname(fit$means[, 1:10]), svd = I(fit$svd),
              scores = first_rows(predict(fit, x)$x),
              errors_by_dimen = I(sapply(seq_along(fit$svd), errors_with)),
              posterior_dimen1 = first_rows(predict(fit, x, dimen = 1)$posterior)))
  if (!is.null(data$x_test)) r$test <- outcome(predict(fit, data$x_test)$posterior, data$y_test)
  r
}

# The formula behind CV = TRUE needs full rank, so each row is left out by a real refit.
left_out <- t(sapply(1:n, function(i)
  predict(fit_lda(x[-i, ], g[-i], prior = proportions), x[i, , drop = FALSE])$posterior))

within <- x - (rowsum(x, g) / as.vector(table(g)))[g, ]
spreads <- svd(scale(within, FALSE, apply(within, 2, sd)) / sqrt(n - k), 0, 0)$d

write_json(list(
  r_version = as.character(getRversion()), mass_version = packageDescription("MASS")$Version,
  classes = levels(g), x_sum = sum(x), within_rank = sum(spreads > 1e-4),
  lda = c(results(proportions, "moment"), list(cv_refit = outcome(left_out, g))),
  lda_prior = results(1:k / sum(1:k), "moment"),
  lda_mle = results(proportions, "mle"),
  qda = list(error = tryCatch(qda(x, g), error = conditionMessage))
), commandArgs(TRUE)[1], auto_unbox = TRUE, digits = I(13))
