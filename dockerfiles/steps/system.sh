#!/bin/bash
# What every image has above its base: the sandbox's user, and what tests expect of a system.
# Without a network the engine supplies no /etc/hosts, so libnss-myhostname resolves localhost.
apt_install git less libnss-myhostname netbase procps tzdata
sed -i 's/^hosts:.*/hosts: files myhostname dns/' /etc/nsswitch.conf
echo 'drydock:x:1000:1000::/tmp/home:/bin/bash' >>/etc/passwd
echo 'drydock:x:1000:' >>/etc/group
apt_packages >/build/out/packages
