"""Dense linear algebra: products, factorisations and LSQR. It knows nothing of classes."""
