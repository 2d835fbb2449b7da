COPY mirrorfuzz /usr/local/bin/mirrorfuzz
# The build fails here if this image cannot run it.
RUN ["/usr/local/bin/mirrorfuzz", "--version"]
# /app/bin stays off PATH: an agent's installer that calls sed needs the image's own.
COPY task /app
RUN mkdir -p /app/work
WORKDIR /app
