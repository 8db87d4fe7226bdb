package bench;

import dev.sinter.sql.SparkSession;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Takes a folder of Parquet tables, which it caches, and a file of queries that each follow a line {@code -- name: NAME}. Prints best times. */
public class Queries {
    private static final int RUNS = 5;

    public static void main(String[] args) throws IOException {
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            for (File table : new File(args[0]).listFiles(file -> file.getName().endsWith(".parquet"))) {
                String name = table.getName().replace(".parquet", "");
                spark.read().parquet(table.toString()).createOrReplaceTempView(name);
                spark.catalog().cacheTable(name);
            }
            double total = 0;
            String[] parts = Files.readString(Path.of(args[1])).split("(?m)^-- name: ");
            for (int i = 1; i < parts.length; i++) {
                String[] query = parts[i].split("\n", 2);
                double best = Double.MAX_VALUE;
                for (int run = 0; run < RUNS; run++) {
                    long start = System.nanoTime();
                    spark.sql(query[1]).collectAsList();
                    best = Math.min(best, (System.nanoTime() - start) / 1e6);
                }
                System.out.printf("%s\t%.1f%n", query[0], best);
                total += best;
            }
            System.out.printf("total\t%.1f%n", total);
        }
    }
}
