package dev.sinter.sql;

import dev.sinter.SparkContext;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.JavaSparkContext;
import dev.sinter.sql.types.StructType;
import java.io.Serializable;
import java.util.List;

/** An older way to a {@link SparkSession}. */
public class SQLContext implements Serializable {
    private final SparkSession session;

    public SQLContext(SparkSession session) { this.session = session; }
    public SQLContext(SparkContext context) { this(SparkSession.builder().sparkContext(context).getOrCreate()); }
    public SQLContext(JavaSparkContext context) { this(context.sc()); }
    public SparkSession sparkSession() { return session; }
    public SparkContext sparkContext() { return session.sparkContext(); }
    public Dataset<Row> sql(String sqlText) { return session.sql(sqlText); }
    public Dataset<Row> table(String tableName) { return session.table(tableName); }
    public DataFrameReader read() { return session.read(); }
    public UDFRegistration udf() { return session.udf(); }

    public Dataset<Row> createDataFrame(List<Row> rows, StructType schema) {
        return session.createDataFrame(rows, schema);
    }

    public Dataset<Row> createDataFrame(JavaRDD<Row> rows, StructType schema) {
        return session.createDataFrame(rows, schema);
    }

    public Dataset<Row> createDataFrame(List<?> data, Class<?> beanClass) {
        return session.createDataFrame(data, beanClass);
    }

    public Dataset<Row> createDataFrame(JavaRDD<?> rdd, Class<?> beanClass) {
        return session.createDataFrame(rdd, beanClass);
    }

    public <T> Dataset<T> createDataset(List<T> data, Encoder<T> encoder) {
        return session.createDataset(data, encoder);
    }

    public void setConf(String key, String value) { session.conf().set(key, value); }
    public String getConf(String key) { return session.conf().get(key); }
}
