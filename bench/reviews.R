# Prints each film review of text2vec on one line, after its sentiment.
data("movie_review", package = "text2vec")
writeLines(paste(movie_review$sentiment, gsub("[\r\n]", " ", movie_review$review)))
