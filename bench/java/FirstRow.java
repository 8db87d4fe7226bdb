import dev.sinter.sql.SparkSession;

/** Prints a query's first row and halts, so that the process's time is that from the JVM's start to the row. */
public class FirstRow {
    public static void main(String[] args) {
        System.out.println(SparkSession.builder()
                .getOrCreate()
                .sql("SELECT sum(id) FROM range(1000)")
                .first()
                .getLong(0));
        Runtime.getRuntime().halt(0);
    }
}
