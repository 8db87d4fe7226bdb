import static dev.sinter.sql.functions.col;
import static dev.sinter.sql.functions.desc;

import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.SparkSession;
import java.util.List;

public class WordCount {
    public static void main(String[] args) throws Exception {
        try (SparkSession spark = SparkSession.builder().master("local[2]").getOrCreate()) {
            System.out.println(spark.createDataset(List.of("to be or", "not to be"), Encoders.STRING())
                    .flatMap(
                            (FlatMapFunction<String, String>)
                                    line -> List.of(line.split(" ")).iterator(),
                            Encoders.STRING())
                    .groupBy("value")
                    .count()
                    .orderBy(desc("count"), col("value"))
                    .collectAsList());
        }
    }
}
