USER root
COPY pack.sh /pack.sh
CMD ["tail", "-f", "/dev/null"]
