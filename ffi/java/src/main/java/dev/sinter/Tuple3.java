package dev.sinter;

import dev.sinter.internal.Murmur;
import java.util.Objects;

/** Stands in for {@code scala.Tuple3}, with the same text and hash code. */
public final class Tuple3<T1, T2, T3> implements Product {
    public final T1 _1;
    public final T2 _2;
    public final T3 _3;

    public Tuple3(T1 _1, T2 _2, T3 _3) {
        this._1 = _1;
        this._2 = _2;
        this._3 = _3;
    }

    public static <T1, T2, T3> Tuple3<T1, T2, T3> apply(T1 _1, T2 _2, T3 _3) { return new Tuple3<>(_1, _2, _3); }
    public T1 _1() { return _1; }
    public T2 _2() { return _2; }
    public T3 _3() { return _3; }
    @Override public int productArity() { return 3; }
    @Override public Object productElement(int position) { return new Object[] {_1, _2, _3}[position]; }
    @Override public String toString() { return "(" + _1 + "," + _2 + "," + _3 + ")"; }

    @Override public boolean equals(Object other) {
        return other instanceof Tuple3<?, ?, ?> that
                && Objects.equals(_1, that._1)
                && Objects.equals(_2, that._2)
                && Objects.equals(_3, that._3);
    }

    @Override public int hashCode() {
        int hash = Murmur.mix(0xcafebabe, "Tuple3".hashCode());
        hash = Murmur.mix(hash, Murmur.element(_1));
        hash = Murmur.mix(hash, Murmur.element(_2));
        hash = Murmur.mix(hash, Murmur.element(_3));
        return Murmur.finish(hash, 3);
    }
}
