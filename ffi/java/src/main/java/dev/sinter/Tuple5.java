package dev.sinter;

import dev.sinter.internal.Murmur;
import java.util.Objects;

/** Stands in for {@code scala.Tuple5}, with the same text and hash code. */
public final class Tuple5<T1, T2, T3, T4, T5> implements Product {
    public final T1 _1;
    public final T2 _2;
    public final T3 _3;
    public final T4 _4;
    public final T5 _5;

    public Tuple5(T1 _1, T2 _2, T3 _3, T4 _4, T5 _5) {
        this._1 = _1;
        this._2 = _2;
        this._3 = _3;
        this._4 = _4;
        this._5 = _5;
    }

    public static <T1, T2, T3, T4, T5> Tuple5<T1, T2, T3, T4, T5> apply(T1 _1, T2 _2, T3 _3, T4 _4, T5 _5) {
        return new Tuple5<>(_1, _2, _3, _4, _5);
    }

    public T1 _1() { return _1; }
    public T2 _2() { return _2; }
    public T3 _3() { return _3; }
    public T4 _4() { return _4; }
    public T5 _5() { return _5; }
    @Override public int productArity() { return 5; }
    @Override public Object productElement(int position) { return new Object[] {_1, _2, _3, _4, _5}[position]; }
    @Override public String toString() { return "(" + _1 + "," + _2 + "," + _3 + "," + _4 + "," + _5 + ")"; }

    @Override public boolean equals(Object other) {
        return other instanceof Tuple5<?, ?, ?, ?, ?> that
                && Objects.equals(_1, that._1)
                && Objects.equals(_2, that._2)
                && Objects.equals(_3, that._3)
                && Objects.equals(_4, that._4)
                && Objects.equals(_5, that._5);
    }

    @Override public int hashCode() {
        int hash = Murmur.mix(0xcafebabe, "Tuple5".hashCode());
        hash = Murmur.mix(hash, Murmur.element(_1));
        hash = Murmur.mix(hash, Murmur.element(_2));
        hash = Murmur.mix(hash, Murmur.element(_3));
        hash = Murmur.mix(hash, Murmur.element(_4));
        hash = Murmur.mix(hash, Murmur.element(_5));
        return Murmur.finish(hash, 5);
    }
}
