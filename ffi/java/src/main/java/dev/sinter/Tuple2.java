package dev.sinter;

import dev.sinter.internal.Murmur;
import java.util.Objects;

/** Stands in for {@code scala.Tuple2}, with the same text and hash code. */
public final class Tuple2<T1, T2> implements Product {
    public final T1 _1;
    public final T2 _2;

    public Tuple2(T1 _1, T2 _2) {
        this._1 = _1;
        this._2 = _2;
    }

    public static <T1, T2> Tuple2<T1, T2> apply(T1 _1, T2 _2) { return new Tuple2<>(_1, _2); }
    public T1 _1() { return _1; }
    public T2 _2() { return _2; }
    public Tuple2<T2, T1> swap() { return new Tuple2<>(_2, _1); }
    @Override public int productArity() { return 2; }
    @Override public Object productElement(int position) { return new Object[] {_1, _2}[position]; }
    @Override public String toString() { return "(" + _1 + "," + _2 + ")"; }

    @Override public boolean equals(Object other) {
        return other instanceof Tuple2<?, ?> that && Objects.equals(_1, that._1) && Objects.equals(_2, that._2);
    }

    @Override public int hashCode() {
        int hash = Murmur.mix(0xcafebabe, "Tuple2".hashCode());
        hash = Murmur.mix(hash, Murmur.element(_1));
        hash = Murmur.mix(hash, Murmur.element(_2));
        return Murmur.finish(hash, 2);
    }
}
