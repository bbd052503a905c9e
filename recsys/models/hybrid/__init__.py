"""EM segments, collaborative filtering and Apriori rules."""
