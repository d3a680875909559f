import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Arguments: the brokers, the topic, and an event in which CODEC and N are replaced. */
public class Produce {
  public static void main(String[] args) {
    for (String codec : new String[] {"gzip", "snappy", "lz4", "zstd"}) {
      Map<String, Object> config =
          Map.of("bootstrap.servers", args[0], "compression.type", codec, "batch.size", 500_000, "linger.ms", 1000);
      try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
        for (int n = 0; n < 40; n++) {
          producer.send(new ProducerRecord<>(args[1], args[2].replace("CODEC-N", codec + "-" + n)));
        }
      }
    }
  }
}
