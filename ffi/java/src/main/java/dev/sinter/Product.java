package dev.sinter;

import java.io.Serializable;

/** A tuple of any length. */
public interface Product extends Serializable {
    int productArity();
    Object productElement(int position);
}
