<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>example</groupId>
    <artifactId>shipping</artifactId>
    <version>1.0</version>
  </parent>
  <artifactId>checkout</artifactId>
  <dependencies>
    <dependency>
      <groupId>example</groupId>
      <artifactId>rates</artifactId>
      <version>1.0</version>
    </dependency>
  </dependencies>
</project>
