<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.sinter</groupId>
    <artifactId>sinter-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>sinter</artifactId>
  <description>Spark's Java API on Sinter</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-c-data</artifactId>
      <version>18.3.0</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <version>18.3.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>dev.sinter</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Only Arrow needs java.nio opened. -->
          <argLine>-Xcheck:jni --add-opens=java.base/java.nio=ALL-UNNAMED -Xmx1g -Duser.timezone=UTC</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
