import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's own client. It answers each line of its input, a command and a topic with their arguments, with a line. */
public class Peer {
    public static void main(String[] args) throws Exception {
        Map<String, Object> servers = Map.of("bootstrap.servers", args[0]);
        try (Admin admin = Admin.create(servers); Scanner input = new Scanner(System.in)) {
            while (input.hasNext()) {
                String command = input.next(), topic = input.next(), answer = "done";
                switch (command) {
                    case "create" -> admin.createTopics(List.of(new NewTopic(topic, input.nextInt(), (short) 1))).all().get();
                    case "trim" -> admin.deleteRecords(
                        Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(input.nextInt()))).all().get();
                    case "produce" -> produce(new HashMap<>(servers), topic, input.next(), input.nextInt(), input.nextInt());
                    default -> answer = consume(servers, topic);
                }
                System.out.println(answer);
            }
        }
    }

    /** Each number is a value, whose key is `k` and the number. `how` is a compression, or `transaction`. */
    static void produce(Map<String, Object> settings, String topic, String how, int first, int end) throws Exception {
        boolean transacts = how.equals("transaction");
        settings.put(transacts ? "transactional.id" : "compression.type", how);
        settings.put("enable.idempotence", transacts);
        settings.put("max.in.flight.requests.per.connection", 1);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            if (transacts) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            for (int n = first; n < end; n++) producer.send(new ProducerRecord<>(topic, "k" + n, Integer.toString(n)));
            if (transacts) producer.commitTransaction();
        }
    }

    /** Each record's key, value and partition, in order of these. */
    static String consume(Map<String, Object> settings, String topic) {
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            var partitions = consumer.partitionsFor(topic).stream().map(own -> new TopicPartition(topic, own.partition())).toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            List<String> records = new ArrayList<>();
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(Duration.ofMillis(100)).forEach(own -> records.add(own.key() + "=" + own.value() + "@" + own.partition()));
            }
            records.sort(null);
            return String.join(" ", records);
        }
    }
}
