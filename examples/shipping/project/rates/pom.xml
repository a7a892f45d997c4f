<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>example</groupId>
    <artifactId>shipping</artifactId>
    <version>1.0</version>
  </parent>
  <artifactId>rates</artifactId>
</project>
